#pragma once

// The special functions that <cmath> lacks, or does not give safely to several threads.
namespace scull::cpu {

double InverseErf(double x);
double LogGamma(double x);
double Digamma(double x);
double Polygamma(int order, double x);
double UpperGammaRatio(double a, double x);

double BesselI0(double x);
double BesselI1(double x);
double ScaledBesselI0(double x);
double ScaledBesselI1(double x);

}  // namespace scull::cpu
