// A Clang pass that lets Oclgrind 21.10 track uninitialised values in optimised kernels. It
// rewrites what the simulator gets wrong, and makes no undefined value defined.
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

// The tracker crashes on an undefined lane, and mistakes the lane with this number for one.
static bool confuses(int lane) { return lane == UndefMaskElem || lane == Value::UndefValueVal; }

static Value *lane_by_lane(ShuffleVectorInst &shuffle) {
    IRBuilder<> builder(&shuffle);
    const int width = cast<FixedVectorType>(shuffle.getOperand(0)->getType())->getNumElements();
    Value *result = UndefValue::get(shuffle.getType());
    for (const auto &lane : enumerate(shuffle.getShuffleMask())) {
        if (lane.value() == UndefMaskElem) continue;
        Value *element = builder.CreateExtractElement(shuffle.getOperand(lane.value() / width), lane.value() % width);
        result = builder.CreateInsertElement(result, element, lane.index());
    }
    return result;
}

static void replace(Instruction &instruction, Value *value) {
    instruction.replaceAllUsesWith(value);
    instruction.eraseFromParent();
}

struct Trackable : PassInfoMixin<Trackable> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        for (Instruction &instruction : make_early_inc_range(instructions(function))) {
            auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction);
            if (shuffle && any_of(shuffle->getShuffleMask(), confuses)) {
                replace(instruction, lane_by_lane(*shuffle));
            } else if (isa<FreezeInst>(instruction)) {
                replace(instruction, instruction.getOperand(0));
            } else if (isa<TruncInst>(instruction) && instruction.getType()->getScalarSizeInBits() % 8 != 0) {
                // Oclgrind cuts only to whole bytes, so a switch on `j % 4` would see all of j's last byte.
                Value *wide = instruction.getOperand(0);
                const APInt kept = APInt::getLowBitsSet(wide->getType()->getScalarSizeInBits(), instruction.getType()->getScalarSizeInBits());
                instruction.setOperand(0, IRBuilder<>(&instruction).CreateAnd(wide, kept));
            } else if (isa<StoreInst>(instruction) && instruction.getOperand(0)->getType()->isVectorTy()) {
                // Unless a cast hides how a vector was built, Oclgrind stores its undefined start too.
                Value *vector = instruction.getOperand(0);
                instruction.setOperand(0, new BitCastInst(vector, vector->getType(), "", &instruction));
            }
        }
        return PreservedAnalyses::none();
    }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "trackable", "1", [](PassBuilder &builder) {
                builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel) {
                    passes.addPass(createModuleToFunctionPassAdaptor(Trackable()));
                });
            }};
}
