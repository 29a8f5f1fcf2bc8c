"""The BLAS routines, with the names, arguments and results of `scipy.linalg.blas`.

Without a type letter, a routine works in the type that its arrays promote to, 16-bit ones too.
Arrays may be NumPy's, the device's or PyOpenCL's. Every routine also takes `dtype` and `device`.
"""

from ._level1 import (
    asum as asum,
    axpy as axpy,
    copy as copy,
    dot as dot,
    dotc as dotc,
    had as had,
    iamax as iamax,
    iamin as iamin,
    nrm2 as nrm2,
    real_scal as _real_scal,
    rot as rot,
    rotg as rotg,
    rotm as rotm,
    rotmg as rotmg,
    scal as scal,
    sum as sum,
    swap as swap,
)
from ._level2 import (
    gbmv as gbmv,
    gemv as gemv,
    ger as ger,
    gerc as gerc,
    hbmv as hbmv,
    hemv as hemv,
    her as her,
    her2 as her2,
    hpmv as hpmv,
    hpr as hpr,
    hpr2 as hpr2,
    sbmv as sbmv,
    spmv as spmv,
    spr as spr,
    spr2 as spr2,
    symv as symv,
    syr as syr,
    syr2 as syr2,
    tbmv as tbmv,
    tbsv as tbsv,
    tpmv as tpmv,
    tpsv as tpsv,
    trmv as trmv,
    trsv as trsv,
)
from ._level3 import (
    gemm as gemm,
    hemm as hemm,
    her2k as her2k,
    herk as herk,
    symm as symm,
    syr2k as syr2k,
    syrk as syrk,
    trmm as trmm,
    trsm as trsm,
)
from ._typed import adopt as _adopt, typed as _typed

dotu = dot
geru = ger

sasum, dasum, scasum, dzasum = _typed(asum)
saxpy, daxpy, caxpy, zaxpy = _typed(axpy)
scopy, dcopy, ccopy, zcopy = _typed(copy)
sdot, ddot = _typed(dot, "sd")
cdotc, zdotc = _typed(dotc, "cz")
isamax, idamax, icamax, izamax = _typed(iamax)
isamin, idamin, icamin, izamin = _typed(iamin)
snrm2, dnrm2, scnrm2, dznrm2 = _typed(nrm2)
srot, drot, csrot, zdrot = _typed(rot)
srotg, drotg, crotg, zrotg = _typed(rotg)
srotm, drotm = _typed(rotm, "sd")
srotmg, drotmg = _typed(rotmg, "sd")
sscal, dscal, cscal, zscal = _typed(scal)
sswap, dswap, cswap, zswap = _typed(swap)
cdotu, zdotu = _typed(dotu, "cz")
sgbmv, dgbmv, cgbmv, zgbmv = _typed(gbmv)
sgemv, dgemv, cgemv, zgemv = _typed(gemv)
sger, dger = _typed(ger, "sd")
cgerc, zgerc = _typed(gerc, "cz")
chbmv, zhbmv = _typed(hbmv, "cz")
chemv, zhemv = _typed(hemv, "cz")
cher, zher = _typed(her, "cz")
cher2, zher2 = _typed(her2, "cz")
chpmv, zhpmv = _typed(hpmv, "cz")
chpr, zhpr = _typed(hpr, "cz")
chpr2, zhpr2 = _typed(hpr2, "cz")
ssbmv, dsbmv = _typed(sbmv, "sd")
sspmv, dspmv, cspmv, zspmv = _typed(spmv)
sspr, dspr, cspr, zspr = _typed(spr)
sspr2, dspr2, cspr2, zspr2 = _typed(spr2)
ssymv, dsymv, csymv, zsymv = _typed(symv)
ssyr, dsyr, csyr, zsyr = _typed(syr)
ssyr2, dsyr2, csyr2, zsyr2 = _typed(syr2)
stbmv, dtbmv, ctbmv, ztbmv = _typed(tbmv)
stbsv, dtbsv, ctbsv, ztbsv = _typed(tbsv)
stpmv, dtpmv, ctpmv, ztpmv = _typed(tpmv)
stpsv, dtpsv, ctpsv, ztpsv = _typed(tpsv)
strmv, dtrmv, ctrmv, ztrmv = _typed(trmv)
strsv, dtrsv, ctrsv, ztrsv = _typed(trsv)
cgeru, zgeru = _typed(geru, "cz")
sgemm, dgemm, cgemm, zgemm = _typed(gemm)
chemm, zhemm = _typed(hemm, "cz")
cher2k, zher2k = _typed(her2k, "cz")
cherk, zherk = _typed(herk, "cz")
ssymm, dsymm, csymm, zsymm = _typed(symm)
ssyr2k, dsyr2k, csyr2k, zsyr2k = _typed(syr2k)
ssyrk, dsyrk, csyrk, zsyrk = _typed(syrk)
strmm, dtrmm, ctrmm, ztrmm = _typed(trmm)
strsm, dtrsm, ctrsm, ztrsm = _typed(trsm)
csscal, zdscal = _typed(_real_scal, "cz")

_adopt(globals())
