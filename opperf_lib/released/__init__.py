"""All that only programs and files of earlier versions need. `paths` keeps their imports working."""
