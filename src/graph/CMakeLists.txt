freshet_part(graph USES ir)
