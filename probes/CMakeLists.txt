# mpitally_add_probe(FOLDER FUNCTION...): builds the folder into each wrapper library, which then
# exports those functions. docs/architecture.md has the recipe.
function(mpitally_add_probe folder)
  mpitally_sources(sources ${folder})
  set_property(GLOBAL APPEND PROPERTY MPITALLY_PROBE_SOURCES ${sources})
  set_property(GLOBAL APPEND PROPERTY MPITALLY_PROBE_FUNCTIONS ${ARGN})
endfunction()

# mpitally_add_core_probe(FOLDER): builds the folder into the core library, for a probe that exports
# nothing and rebinds references instead.
function(mpitally_add_core_probe folder)
  mpitally_sources(sources ${folder})
  target_sources(mpitally_core PRIVATE ${sources})
endfunction()

# The probes, a line each.
mpitally_add_core_probe(io)
mpitally_add_probe(crash abort raise __assert_fail)

mpitally_sources(sources . annotations cuda gpus opencl openmp)
target_sources(mpitally_core PRIVATE ${sources})
