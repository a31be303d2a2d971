"""What is measured, against whom, and to what target.

To add a workload, write a function in a file here and list it in that file's ALL. Its C++ side is
a case in a file under programs, where each file is one program. The peers' are in java and node.
"""

from workloads import bulk, corners, fleet, latency, outages, pooling, service, throughput

WORKLOADS = {make.__name__.replace("_", "-"): make()
             for module in (pooling, throughput, latency, bulk, outages, fleet, service, corners)
             for make in module.ALL}
