freshet_part(host USES backend)
