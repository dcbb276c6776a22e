freshet_part(sweep USES schedule)
