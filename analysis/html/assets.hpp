// Texts that embed.cmake compiles in. D3's two are empty in a build without it.
#pragma once

namespace mpitally::analysis::assets {

extern const char style[];
extern const char scripts[];
extern const char d3[];
extern const char d3_licence[];

}  // namespace mpitally::analysis::assets
