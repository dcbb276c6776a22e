freshet_part(check USES host)
