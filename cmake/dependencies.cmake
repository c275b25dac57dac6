# What the library links. Its installed package includes this file too, as the library is static.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isl REQUIRED IMPORTED_TARGET isl)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmp)
