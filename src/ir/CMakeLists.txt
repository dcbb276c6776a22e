freshet_part(ir)
file(GLOB parts CONFIGURE_DEPENDS analysis/*.cpp passes/*.cpp)
target_sources(freshet_ir PRIVATE ${parts})

# Lowering is the only part of the IR that sees the syntax tree.
add_subdirectory(lower)
