freshet_part(generate USES lower)
target_link_libraries(freshet_generate PRIVATE ${CMAKE_DL_LIBS})
