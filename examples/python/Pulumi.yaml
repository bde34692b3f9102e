name: quickstart
runtime:
  name: python
  options:
    virtualenv: venv
