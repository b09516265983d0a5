export = declare_dependency()
