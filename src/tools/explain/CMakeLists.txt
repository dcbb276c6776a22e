freshet_part(explain USES generate lower registry)
