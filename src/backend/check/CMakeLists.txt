freshet_part(check USES host)
file(GLOB debug_sources CONFIGURE_DEPENDS debug/*.cpp)
target_sources(freshet_check PRIVATE ${debug_sources})
