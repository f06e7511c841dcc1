#include "collector/node/delivery.hpp"

#include "collector/root/output.hpp"

namespace mpitally {

Delivery::Delivery(EventLoop& loop, const PageStore& store, Conclusion conclusion,
                   std::function<void(const std::string&)> on_output)
    : loop_(loop),
      store_(store),
      conclusion_(std::move(conclusion)),
      on_output_(std::move(on_output)) {}

void Delivery::meet(const link::Hello& hello) {
  if (!lead_) searching_since_ = steady_seconds();
  if (!lead_ || hello.launch.rank < lead_->launch.rank) lead_ = hello;
  settle();
}

// The root's settings name the file. A launcher may give the user's variables to only some hosts,
// so those that have them go first; and then the host of rank 0, which tends to end last.
bool Delivery::is_turn_to_claim() const {
  const bool has_settings =
      !lead_->settings.output.empty() || !lead_->settings.output_folder.empty();
  const bool has_rank_0 = lead_->launch.rank == 0;
  const double delay = has_settings ? (has_rank_0 ? 0 : 0.5) : (has_rank_0 ? 1 : 3);
  return steady_seconds() - searching_since_ >=
         std::min(delay, lead_->settings.wait_seconds * delay / 4);
}

void Delivery::settle() {
  if (root_ || uplink_) return;
  const link::Launch& launch = lead_->launch;
  if (!lead_->settings.root_file.empty() && !outside_root_failed_) {
    if (auto address = read_address({lead_->settings.root_file})) {
      follow(std::move(*address), {});
      return;
    }
  }
  if (launch.local_ranks == launch.ranks) {
    become_root(std::nullopt);
    return;
  }

  const AddressPlaces places = address_places(launch.key, lead_->working_folder);
  if (auto address = read_address(places)) {
    follow(std::move(*address), places);
    return;
  }
  // A claim that is never filled in was left by a collector that was killed.
  constexpr double abandoned_after_seconds = 5;
  if (steady_seconds() - searching_since_ > abandoned_after_seconds) remove_address(places, {});
  if (auto claim = is_turn_to_claim() ? AddressClaim::make(places) : std::nullopt) {
    become_root(std::move(claim));
    return;
  }
  retry_ = loop_.after(0.05, [this] { settle(); });
}

void Delivery::become_root(std::optional<AddressClaim> claim) {
  root_ = std::make_unique<Root>(
      loop_,
      wanted_output(lead_->settings, lead_->working_folder, lead_->program, lead_->launch.name),
      lead_->settings.wait_seconds, conclusion_);
  if (claim) root_->serve(std::move(*claim), lead_->launch.key);
  if (root_->fault().empty()) on_output_(root_->output().string());
  std::vector<PageKey> everything;
  for (const auto& page : store_.all()) everything.push_back(page.first);
  send(everything);
  pass_on_finish();
}

void Delivery::follow(RootAddress address, const AddressPlaces& places) {
  const auto start_again = [this, places, run = address.run] {
    remove_address(places, run);
    outside_root_failed_ = true;
    searching_since_ = steady_seconds();
    uplink_.reset();
    settle();
  };
  on_output_(address.output);
  uplink_ = std::make_unique<Uplink>(loop_, std::move(address), lead_->launch.key, store_,
                                     conclusion_, start_again);
  pass_on_finish();
}

void Delivery::send(const std::vector<PageKey>& changes) {
  if (uplink_) uplink_->send(changes);
  if (!root_) return;
  std::vector<Page> pages;
  pages.reserve(changes.size());
  for (const PageKey& key : changes)
    pages.push_back({key, store_.find(key)->sequence, store_.find(key)->bytes});
  root_->take(pages);
}

void Delivery::finish(bool is_failing) {
  finishing_ = true;
  is_failing_ = is_failing;
  pass_on_finish();
}

void Delivery::pass_on_finish() {
  if (!finishing_) return;
  const bool has_outside_root = !lead_->settings.root_file.empty() && !outside_root_failed_;
  if (uplink_)
    uplink_->finish(lead_->settings.wait_seconds, lead_->launch.rank == 0 && !has_outside_root);
  if (!root_) return;
  root_->close(true);
  if (is_failing_) conclusion_.release({});
}

}  // namespace mpitally
