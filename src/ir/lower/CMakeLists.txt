freshet_part(lower USES ir lang)
