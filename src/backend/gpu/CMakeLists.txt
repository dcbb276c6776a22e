freshet_part(gpu USES backend grid reuse sweep)
