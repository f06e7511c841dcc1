#pragma once

#include <string>
#include <string_view>

namespace mpitally {

// The text as valid UTF-8 without zeros: each byte that is neither is spelt out, as \xff.
std::string valid_text(std::string_view text);

}  // namespace mpitally
