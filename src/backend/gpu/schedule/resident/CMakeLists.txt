freshet_part(resident USES schedule)
