"""The same calls as bindings.c, in a process that has an HDF5 of its own."""

import h5py
import numpy
from mpi4py import MPI

rank = MPI.COMM_WORLD.Get_rank()
other = 1 - rank
out, into, more = (numpy.zeros(100, "i") for _ in range(3))

copy = MPI.COMM_WORLD.Dup()
copy.Set_name("the copy")
triple = MPI.INT.Create_contiguous(3).Commit()
copy.Send([out, 2, triple], other, 1)
copy.Recv(into, MPI.ANY_SOURCE, 1)

MPI.Request.Waitall([copy.Irecv(into, other, 2), copy.Isend(out[:5], other, 2)])

requests = [copy.Irecv(more, other, 4), copy.Irecv(into, other, 3)]
copy.Send(out[:7], other, 3)
MPI.Request.Waitany(requests)
requests[0].Test()
copy.Barrier()
copy.Send(out[:11], other, 4)
MPI.Request.Waitsome(requests)

total = numpy.array([rank + 20], "i")
copy.Allreduce(MPI.IN_PLACE, total)
copy.Allgatherv(MPI.IN_PLACE, [into, [2, 3], [0, 2], MPI.INT])
triple.Free()
copy.Free()

if rank == 0:
    with h5py.File("own.h5", "w") as file:
        file["total"] = total
    with h5py.File("own.h5") as file:
        print(file["total"][0])
