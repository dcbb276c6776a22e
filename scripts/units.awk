# usage: awk -f units.awk FILE.cpp...
#
# Deals the files into units that can each be compiled as one, and prints the unit of each in turn.
# Two files stay apart if one uses a name that the other keeps to itself, or if they open different
# namespaces or enums. It relies on our format: what starts in the first column is a declaration.

function declare(file, name, meaning) {
  if (!((file, name) in meanings)) names[file] = names[file] " " name
  meanings[file, name] = meaning
}

# The last word before the parameters, the initialiser or the body.
function declared_name(line) {
  sub(/^template <[^>]*> */, "", line)
  sub(/ *(\(| =|\[|\{| : | final|;).*/, "", line)
  sub(/.*[ *&]/, "", line)
  return line
}

# A generated header gives each kernel a global name.
function declare_kernels(file, source,    line) {
  while ((getline line <source) > 0) {
    if (!sub(/.*(kernel|reduce) void /, "", line)) continue
    sub(/[ (].*/, "", line)
    declare(file, line, source)
  }
  close(source)
}

# Members and qualified names cannot be confused, nor can a variable with a function.
function note_uses(file, line,    before, word) {
  gsub(/"[^"]*"|\/\/.*/, "", line)
  while (match(line, /[A-Za-z_][A-Za-z0-9_]*/)) {
    before = substr(line, 1, RSTART - 1)
    word = substr(line, RSTART, RLENGTH)
    line = substr(line, RSTART + RLENGTH)
    if (before !~ /(\.|->|::)$/ && (word ~ /[A-Z]/ || line ~ /^[(<]/)) uses[file, word] = 1
  }
}

function leaks_into(from, to,    list, i, name, meaning) {
  for (i = split(names[from], list); i > 0; i--) {
    name = list[i]
    meaning = meanings[from, name]
    if ((to, name) in meanings) {
      if (meanings[to, name] != meaning) return 1
    } else if ((to, name) in uses && meaning !~ /^using /) {
      return 1
    }
  }
  return 0
}

function fits(file, unit,    i, other) {
  for (i = 1; i <= sizes[unit]; i++) {
    other = members[unit, i]
    if (opened[file] != opened[other]) return 0
    if (leaks_into(file, other) || leaks_into(other, file)) return 0
  }
  return sizes[unit] < 16  # so that there are enough units for many cores
}

FNR == 1 { is_private = in_raw_string = 0 }
in_raw_string {
  in_raw_string = $0 !~ /\)[a-z]*"/
  next
}
/R"[a-z]*\(/ { in_raw_string = $0 !~ /\)[a-z]*"/ }
{ note_uses(FILENAME, $0) }

/^namespace \{/ { is_private = 1 }
/^\}  \/\/ namespace$/ { is_private = 0 }
/^using (namespace|enum) / {
  opened[FILENAME] = opened[FILENAME] $0
  next
}
# Files may repeat an alias, if they agree on it.
/^(using [A-Za-z0-9_:]+;|namespace [a-z_]+ =)/ {
  name = $2
  gsub(/.*::|;/, "", name)
  declare(FILENAME, name, "using " $0)
  next
}
/^#define / {
  sub(/\(.*/, "", $2)
  declare(FILENAME, $2, FILENAME)
}
/^#include "[a-z_0-9]+\.h"/ {
  source = FILENAME
  sub(/[^\/]*$/, substr($2, 2, length($2) - 4) ".br", source)
  declare_kernels(FILENAME, source)
}
/^[A-Za-z[]/ && (is_private || /^(static|const|constexpr|using) /) && !/^([A-Z_]+\(|namespace )/ {
  sub(/^\[\[[a-z_]+\]\] /, "")
  declare(FILENAME, declared_name($0), FILENAME)
}

END {
  for (argument = 1; argument < ARGC; argument++) {
    for (unit = 1; !fits(ARGV[argument], unit); unit++) continue
    members[unit, ++sizes[unit]] = ARGV[argument]
    print unit
  }
}
