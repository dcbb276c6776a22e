# usage: awk -f chart.awk docs/benchmarks.md >docs/images/speed.svg
#
# Draws the speed-ups of the table that has a "Best rival" column. A row's label is its entry in
# the first table with a "Job" column that has one.
BEGIN { FS = " *\\| *" }

!/^\|/ { split("", column) }
/^\| Row / {
  for (i = 2; i < NF; i++) column[$i] = i
  is_charted = "Best rival" in column && "Speed-up" in column && count == 0
}
/^\| `/ {
  gsub(/`/, "")
  if ("Job" in column && !($2 in job)) job[$2] = $column["Job"]
  if (is_charted && "Speed-up" in column) {
    add_in_order($2, $column["Speed-up"] + 0)
    rival[$2] = $column["Best rival"]
  }
}

function add_in_order(name, speedup,    i) {
  for (i = ++count; i > 1 && speedups[i - 1] < speedup; i--) {
    names[i] = names[i - 1]
    speedups[i] = speedups[i - 1]
  }
  names[i] = name
  speedups[i] = speedup
}

function text(x, y, attributes, words) {
  gsub(/&/, "\\&amp;", words)
  gsub(/</, "\\&lt;", words)
  printf "<text x=\"%.1f\" y=\"%d\" %s>%s</text>\n", x, y, attributes, words
}

END {
  if (count == 0) {
    print "chart.awk: no table has a Best rival column" >"/dev/stderr"
    exit 1
  }
  width = 920; left = 520; top = 62; pitch = 26
  bottom = top + count * pitch
  scale = (width - left - 130) / speedups[1]
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", width, bottom + 34
  printf " viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\">\n", width, bottom + 34
  print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
  text(16, 26, "font-size=\"16\" font-weight=\"bold\"", "Untuned programs against the best of JAX, PyTorch and plain CUDA, on an H100")
  text(16, 45, "fill=\"#555\"", "How many times faster Freshet is. Orange bars are losses")
  for (i = 1; i <= count; i++) {
    y = top + (i - 1) * pitch
    text(16, y + 16, "font-weight=\"bold\"", names[i])
    text(left - 10, y + 16, "text-anchor=\"end\" fill=\"#333\"", job[names[i]])
    printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"18\" fill=\"%s\"/>\n",
      left, y + 3, speedups[i] * scale, speedups[i] < 1 ? "#e08a2e" : "#3b82c4"
    text(left + (speedups[i] > 1 ? speedups[i] : 1) * scale + 6, y + 16, "",
      speedups[i] "× " rival[names[i]])
  }
  printf "<path d=\"M%.1f %dV%d\" stroke=\"#222\" stroke-dasharray=\"3 3\"/>\n",
    left + scale, top - 2, bottom + 6
  text(left + scale, bottom + 20, "text-anchor=\"middle\" fill=\"#555\"", "best rival = 1")
  print "</svg>"
}
