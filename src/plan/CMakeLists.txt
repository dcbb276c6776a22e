freshet_part(plan USES ir)
