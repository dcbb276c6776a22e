freshet_part(crews USES schedule reuse)
