freshet_part(explain USES generate gpu lower registry)
