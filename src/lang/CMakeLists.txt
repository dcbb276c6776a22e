freshet_part(lang)
