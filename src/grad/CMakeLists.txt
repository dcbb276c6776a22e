freshet_part(grad USES ir graph)
