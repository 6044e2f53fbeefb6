// Reductions over a workgroup of kThreads. Every thread must call them, and gets the result.

shared float of_subgroups[kThreads];

float combined(bool is_maximum, float x) {
  x = is_maximum ? subgroupMax(x) : subgroupAdd(x);
  barrier();
  if (subgroupElect()) of_subgroups[gl_SubgroupID] = x;
  barrier();
  x = of_subgroups[0];
  for (uint i = 1; i < gl_NumSubgroups; ++i) {
    x = is_maximum ? max(x, of_subgroups[i]) : x + of_subgroups[i];
  }
  return x;
}

float workgroup_sum(float x) { return combined(false, x); }
// What it gives for NaN is open.
float workgroup_max(float x) { return combined(true, x); }
