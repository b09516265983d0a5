native = declare_dependency()
