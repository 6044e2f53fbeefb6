#include "gpu/both_sides.h"
#include "gpu/buffer.h"
#include "gpu/commands.h"
#include "gpu/models.h"
#include "gpu/watched_vulkan.h"
#include "support/expect_error.h"

namespace russet::test {
namespace {

TEST(GpuFaults, AnyCallMayFailWithNothingLeakedAndTheStateAsItWas) {
  const ir::Model model = cached_rows();
  const Features inputs = row_at(2, 1);
  const WatchedVulkan vulkan;
  const auto run = [&](const runtime::Session& session, runtime::States& states) {
    return session.run(inputs, {.states = &states});
  };
  const auto load_and_run = [&] {
    const runtime::Session session(model, on_gpu());
    runtime::States states = session.make_states();
    return run(session, states);
  };
  const Features expected = load_and_run();
  const WatchedVulkan::Usage before = WatchedVulkan::usage();
  const int64_t first_call = WatchedVulkan::calls;
  load_and_run();
  const int64_t calls = WatchedVulkan::calls - first_call;
  ASSERT_GT(calls, 20);

  WatchedVulkan::failure = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (int64_t call = 0; call < calls; ++call) {
    SCOPED_TRACE(call);
    {
      const runtime::Session session(model, on_gpu());
      runtime::States states = session.make_states();
      WatchedVulkan::failing_call = WatchedVulkan::calls + call;
      EXPECT_TRUE(throws(ErrorCode::system, {"too little memory"}, [&] { run(session, states); }));
      EXPECT_EQ(elements(states.tensors().at("cache")), std::vector<double>(30));
      expect_alike(run(session, states), expected, 0);
    }
    ASSERT_EQ(WatchedVulkan::usage(), before);
  }
}

TEST(GpuFaults, ALostDeviceIsAnErrorUntilTheModelIsLoadedAgain) {
  const ir::Model model = small_classifier();
  const Features inputs = {{"x", random_tensor(DType::fp32, {1, 2, 8})}};
  const WatchedVulkan vulkan;
  const runtime::Session session(model, on_gpu());
  const Features expected = session.run(inputs);
  WatchedVulkan::failure = VK_ERROR_DEVICE_LOST;
  WatchedVulkan::failing_call = WatchedVulkan::calls;
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(throws(ErrorCode::system, {"the GPU was lost"}, [&] { session.run(inputs); }));

  // Opening the device anew, and compiling its shaders, may fail at each call too.
  WatchedVulkan::failure = VK_ERROR_OUT_OF_HOST_MEMORY;
  const WatchedVulkan::Usage before = WatchedVulkan::usage();
  for (int call = 0; call < 3; ++call) {
    WatchedVulkan::failing_call = WatchedVulkan::calls + call;
    EXPECT_TRUE(throws(ErrorCode::system, {"cannot open the GPU"}, [] { on_gpu(); }));
    EXPECT_EQ(WatchedVulkan::usage(), before);
  }
  const std::shared_ptr<gpu::Device> device = gpu::Device::open(std::nullopt);
  const WatchedVulkan::Usage opened = WatchedVulkan::usage();
  for (int call = 0; call < 2; ++call) {
    WatchedVulkan::failing_call = WatchedVulkan::calls + call;
    EXPECT_TRUE(throws(ErrorCode::system, {"a shader"}, [&] {
      device->pipeline(gpu::Shader::map, {}, [] { return VkPipelineCache(); });
    }));
    EXPECT_EQ(WatchedVulkan::usage(), opened);
  }
  expect_alike(runtime::Session(model, on_gpu()).run(inputs), expected, 0);
}

// CTest runs this by itself, and expects the layers to object: their silence elsewhere then counts.
TEST(GpuFaults, DISABLED_WritesTwiceWithoutABarrier) {
  const std::shared_ptr<gpu::Device> device = gpu::Device::open(std::nullopt);
  const gpu::Buffer from(*device, 16, gpu::Buffer::Reach::host);
  const gpu::Buffer to(*device, 16, gpu::Buffer::Reach::host);
  const gpu::Commands commands(*device, [&](VkCommandBuffer buffer) {
    const VkBufferCopy all{0, 0, 16};
    for (int i = 0; i < 2; ++i) gpu::vkCmdCopyBuffer(buffer, from.get(), to.get(), 1, &all);
  });
}

}  // namespace
}  // namespace russet::test
