add_subdirectory(schedule)
freshet_part(gpu USES backend schedule reuse crews resident rows sweep total)
