# mpitally_require(FOUND WHAT PACKAGE): stops, naming the Debian package, unless FOUND is true.
function(mpitally_require found what package)
  if(NOT ${found})
    message(FATAL_ERROR "mpitally needs ${what}. On Debian and Ubuntu, install ${package}.")
  endif()
endfunction()

find_package(Threads REQUIRED)

find_package(Python3 QUIET COMPONENTS Interpreter)
mpitally_require(Python3_FOUND "Python 3 to generate its wrappers" python3)

find_package(PkgConfig QUIET)
mpitally_require(PKG_CONFIG_FOUND pkg-config pkg-config)

find_package(Boost 1.74 QUIET CONFIG COMPONENTS program_options)
mpitally_require(Boost_FOUND "Boost 1.74 or later, with Program_options"
                 "libboost-dev and libboost-program-options-dev")

find_package(HDF5 QUIET COMPONENTS C)
mpitally_require(HDF5_FOUND HDF5 libhdf5-dev)

find_package(fmt QUIET)
mpitally_require(fmt_FOUND "{fmt}" libfmt-dev)

find_package(nlohmann_json QUIET)
mpitally_require(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev)

pkg_check_modules(LIBDW QUIET IMPORTED_TARGET libdw)
mpitally_require(LIBDW_FOUND "libdw, of elfutils" libdw-dev)
