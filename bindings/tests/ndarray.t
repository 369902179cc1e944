# AI::MXNet::NDArray on our library. It is skipped where that package is not installed.
use strict;
use warnings;
use File::Temp qw(tempdir);
use Storable qw(dclone);
use Test::More;

BEGIN {
    eval { require AI::MXNetCAPI } or plan skip_all => 'AI::MXNet is not installed';
}
use AI::MXNet qw(mx);
use PDL::Matrix;

sub has {
    my ($array, $values, $name) = @_;
    is_deeply($array->aspdl->unpdl, $values, $name);
}

my $rows = [[1, 2, 3], [4, 5, 6]];
my $columns = [[1, 4], [2, 5], [3, 6]];
my $x = mx->nd->array($rows);
has($x, $rows, 'array and aspdl');
is($x->asmpdl->at(1, 2), 6, 'asmpdl');
is_deeply([$x->shape, $x->size, $x->ndim, $x->dtype, '' . $x->context],
    [[2, 3], 6, 2, 'float32', 'cpu(0)'], 'shape, size, ndim, dtype and context');
is_deeply(mx->nd->empty([4, 1])->shape, [4, 1], 'empty');
has(mx->nd->zeros([2]), [0, 0], 'zeros');
has(mx->nd->ones([2]), [1, 1], 'ones');
has(mx->nd->full([2], 7), [7, 7], 'full');
has(mx->nd->arange(start => 1, stop => 6, step => 2), [1, 3, 5], 'arange');
has(mx->nd->concatenate([$x, $x]), [@$rows, @$rows], 'concatenate');
has(mx->nd->onehot_encode(mx->nd->array([1, 0]), mx->nd->ones([2, 2])), [[0, 1], [1, 0]],
    'onehot_encode');
my $bitmap = pack('a2 V x4 V4 v2 x24 C8', 'BM', 62, 54, 40, 2, 1, 1, 24, 3, 2, 1, 6, 5, 4, 0, 0);
# Without a mean, the package fails before it reaches the library.
has(mx->nd->imdecode($bitmap, mean => mx->nd->ones([3, 1, 2])), [[[0, 3]], [[1, 4]], [[2, 5]]],
    'imdecode');

my $path = tempdir(CLEANUP => 1) . '/x.params';
mx->nd->save($path, { x => $x });
has(mx->nd->load($path)->{x}, $rows, 'save and load');
my $contents = do { local $/; open(my $file, '<:raw', $path) or die $!; <$file> };
has(mx->nd->load_frombuffer($contents)->{x}, $rows, 'load_frombuffer');
has(dclone($x), $rows, 'Storable');

has($x->slice([1, 1]), [[4, 5, 6]], 'slice');
has($x->at(1), [4, 5, 6], 'at');
has($x->reshape([-1]), [1 .. 6], 'reshape');
has($x->moveaxis(0, 1), $columns, 'moveaxis');
has($x->T, $columns, 'T');
has(mx->nd->array([[1], [2]])->broadcast_to([2, 2]), [[1, 1], [2, 2]], 'broadcast_to');
is($x->astype('int32')->dtype, 'int32', 'astype');
my $copy = $x->copy;
$copy += 1;
$copy->wait_to_read;
has($x, $rows, 'copy');
has($x->copyto($copy), $rows, 'copyto');
is('' . $x->as_in_context(mx->cpu(1))->context, 'cpu(1)', 'as_in_context');
has($x->tostype('csr')->indptr, [0, 3, 6], 'tostype');

$x->attach_grad;
my $y;
mx->autograd->record(sub { $y = $x * $x->detach });
ok(!$x->_fresh_grad, 'no fresh gradient before backward');
$y->backward;
mx->nd->waitall;
has($x->grad, $rows, 'attach_grad, detach, backward and grad');
ok($x->_fresh_grad, '_fresh_grad');
done_testing;
