freshet_part(support)
