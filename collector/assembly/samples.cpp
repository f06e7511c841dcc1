#include "collector/assembly/assembly.hpp"
#include "collector/sampling/sample_tables.hpp"

namespace mpitally {

void add_samples(Assembly& assembly) {
  using namespace sampling;
  const PageStore& pages = assembly.pages;
  SampleTables tables(assembly.profile, [&](wire::Digest digest) {
    return pages.get<Name>(shared_by_ranks, digest.bits);
  });
  for (const RankRow& row : assembly.profile.ranks) {
    if (row.state == RankState::missing) continue;
    if (const auto functions = pages.get<FunctionPage>(row.rank)) {
      tables.add_rank(row.rank, *functions, pages.get<DetailPage>(row.rank).value_or(DetailPage{}));
    } else if (pages.find({row.rank, FunctionPage::section, 0}) != nullptr) {
      assembly.note_damage(row.rank);
    }
  }
  tables.finish();
}

}  // namespace mpitally
