#include "collector/symbols/readable_name.hpp"

#include <gtest/gtest.h>

namespace mpitally {

TEST(ReadableName, CppLosesParametersAndReturnType) {
  EXPECT_EQ(readable_name("_ZN6solver4stepEid", false), "solver::step");
  EXPECT_EQ(readable_name("_ZNK4Grid4sizeEv", false), "Grid::size");
  EXPECT_EQ(readable_name("_Z5relaxIdEvPT_", false), "relax<double>");
  EXPECT_EQ(readable_name("_ZN4GridclEi", false), "Grid::operator()");
  EXPECT_EQ(readable_name("_ZN12_GLOBAL__N_14spinEv", false), "(anonymous namespace)::spin");
  EXPECT_EQ(readable_name("_Znot_mangled", false), "_Znot_mangled");
}

TEST(ReadableName, CopiesOfAFunctionShareItsName) {
  EXPECT_EQ(readable_name("relax.constprop.0", false), "relax");
  EXPECT_EQ(readable_name("_ZN6solver4stepEid._omp_fn.1", false), "solver::step");
  EXPECT_EQ(readable_name("memcpy@@GLIBC_2.14", false), "memcpy");
}

TEST(ReadableName, FortranOfThreeCompilers) {
  for (const char* symbol : {"__solver_MOD_step", "solver_mp_step_", "_QMsolverPstep"}) {
    EXPECT_EQ(readable_name(symbol, true), "solver::step");
  }
  EXPECT_EQ(readable_name("dgemm_", true), "dgemm");
  EXPECT_EQ(readable_name("written_in_c_", false), "written_in_c_");
  EXPECT_EQ(readable_name("MAIN__", true), "(main program)");
}

}  // namespace mpitally
