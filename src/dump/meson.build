dump = declare_dependency()
