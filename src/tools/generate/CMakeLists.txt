freshet_part(generate USES lang)
target_link_libraries(freshet_generate PRIVATE ${CMAKE_DL_LIBS})
