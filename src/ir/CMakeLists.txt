freshet_part(ir)

# Lowering is the only part of the IR that sees the syntax tree.
add_subdirectory(lower)
