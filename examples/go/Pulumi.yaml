name: quickstart
runtime: go
