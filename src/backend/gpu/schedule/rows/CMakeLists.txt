freshet_part(rows USES schedule)
