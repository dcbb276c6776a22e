freshet_part(reuse USES schedule)
