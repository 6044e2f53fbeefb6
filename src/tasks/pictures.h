#pragma once

#include <string>
#include <vector>

#include "tasks/meaning.h"

// Answers as people look at them. Pixels are uint8, as [height, width, 1 or 3].

namespace russet::tasks {

/// The five best labels, the boxes in the frame's pixels, or a mask's classes by their share.
std::vector<Found> found_in(const Prediction& prediction, const Meaning& meaning,
                            const Frame& frame);

/// Values that are not bytes are spread from black to white.
Tensor to_pixels(const TensorView& picture);

/// Draws each box, with its label and score, on a copy in colour.
Tensor with_boxes(const Tensor& pixels, const Prediction& prediction, const Classes& classes);

/// A PNG file of the frame's size, with a palette, whose indices are the classes. 255 is where the
/// model does not see.
std::string mask_png(const Prediction& prediction, const Frame& frame);

/// For the page of a comparison. `worst` gets the pictures' size.
Answer small_answer(const Sample& sample, const Prediction& prediction, const Meaning& meaning,
                    WorstSample& worst);

}  // namespace russet::tasks
