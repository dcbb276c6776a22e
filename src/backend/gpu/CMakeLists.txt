freshet_part(gpu USES backend grid sweep)
