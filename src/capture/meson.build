capture = declare_dependency()
