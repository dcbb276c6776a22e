freshet_part(total USES schedule sweep)
