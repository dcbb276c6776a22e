# Cuts .br files, the strings of C++ tests and the examples of the docs into small seeds in
# `folder`. For the target "host", keeps those with directives or host code, and moves every third
# into a header.
function emit(    path) {
  if (length(seed) > 12 && (target != "host" || seed ~ /#|[a-z]<[^>]+>[;,]|main\(/)) {
    if (target == "host" && count % 3 == 0)
      seed = "#include \"a.h\"\n#include \"b.h\"\nint main() {}\n\f" seed "\f#pragma once\n#include \"a.h\"\n"
    path = folder "/" source "-" ++count
    printf "%s", seed >path
    close(path)
  }
  seed = ""
}

FNR == 1 {
  emit()
  source = FILENAME
  sub(/.*\//, "", source)
  closer = ""
}

FILENAME ~ /\.br$/ {
  if ($0 == "" && length(seed) > 1200 && last ~ /^[^ ]/) emit()
  if ($0 !~ /^\/\//) seed = seed $0 "\n"
  last = $0
  next
}

FILENAME ~ /\.md$/ {
  if ($0 ~ /^```/) {
    emit()
    closer = $0 ~ /^```c(pp)?$/ ? "```" : ""
  } else if (closer != "") {
    seed = seed $0 "\n"
  }
  next
}

closer == "" && match($0, /R"[a-z]*\(/) {
  closer = ")" substr($0, RSTART + 2, RLENGTH - 3) "\""
  $0 = substr($0, RSTART + RLENGTH)
}

closer != "" {
  end = index($0, closer)
  seed = seed (end ? substr($0, 1, end - 1) : $0) "\n"
  if (end) {
    emit()
    closer = ""
  }
  next
}

# Plain strings, joined until their statement ends.
/^#/ { next }
{
  for (rest = $0; match(rest, /"([^"\\]|\\.)*"/); rest = substr(rest, RSTART + RLENGTH))
    seed = seed substr(rest, RSTART + 1, RLENGTH - 2)
  if ($0 !~ /;$/) next
  gsub(/\\n/, "\n", seed)
  gsub(/\\"/, "\"", seed)
  if (seed !~ /kernel |reduce |#[a-z]/) seed = ""
  emit()
}
