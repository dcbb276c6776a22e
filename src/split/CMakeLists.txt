freshet_part(split USES graph)
