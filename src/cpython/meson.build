cpython = declare_dependency()
