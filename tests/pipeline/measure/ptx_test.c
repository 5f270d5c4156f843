// Checks that ptxas assembles the generated PTX. Requires the CUDA toolkit, but no GPU.
#include "kernels/cuda/lane_ptx.h"
#include "pipeline/selftest/lane_programs.h"
#include "tests/support/shell.h"

START_TEST(every_program_family_assembles) {
  LaneProgram program = {};
  build_lane_program((ProgramFamily)_i, &(Random){1}, &program);
  Buffer text = {};
  ptx_write_module(&program, &text);
  write_file("lanes.ptx", text.bytes, text.size);
  ASSERT_EXIT(0, "'%s' --warning-as-error -arch=sm_80 lanes.ptx", PTXAS);
  buffer_free(&text);
  program_free(&program);
}
END_TEST

void test_register(TCase *tests) {
  if (!*PTXAS) test_skip("ptxas was not found");
  tcase_add_checked_fixture(tests, enter_temporary_directory, leave_temporary_directory);
  tcase_add_loop_test(tests, every_program_family_assembles, 0, FAMILY_COUNT);
}
