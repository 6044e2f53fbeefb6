#include "gpu/shader_code.h"

namespace russet::gpu {
namespace {

// glslc writes each as a list of words in braces.
constexpr uint32_t kAttentionCode[] =
#include "attention.comp.inc"
    ;
constexpr uint32_t kDirectCode[] =
#include "direct.comp.inc"
    ;
constexpr uint32_t kDotsCode[] =
#include "dots.comp.inc"
    ;
constexpr uint32_t kGatherCode[] =
#include "gather.comp.inc"
    ;
constexpr uint32_t kLinesCode[] =
#include "lines.comp.inc"
    ;
constexpr uint32_t kMapCode[] =
#include "map.comp.inc"
    ;
constexpr uint32_t kPoolCode[] =
#include "pool.comp.inc"
    ;
constexpr uint32_t kResizeCode[] =
#include "resize.comp.inc"
    ;
constexpr uint32_t kSummaryCode[] =
#include "summary.comp.inc"
    ;
constexpr uint32_t kTilesCode[] =
#include "tiles.comp.inc"
    ;
#ifdef RUSSET_COOPERATIVE_MATRICES
constexpr uint32_t kCooperativeCode[] =
#include "cooperative.comp.inc"
    ;
#else
constexpr std::span<const uint32_t> kCooperativeCode;
#endif
constexpr std::span<const uint32_t> kShaderCode[] = {
    kAttentionCode, kDirectCode, kDotsCode,    kGatherCode, kLinesCode,      kMapCode,
    kPoolCode,      kResizeCode, kSummaryCode, kTilesCode,  kCooperativeCode};

}  // namespace

std::span<const std::span<const uint32_t>> shader_code() { return kShaderCode; }

}  // namespace russet::gpu
